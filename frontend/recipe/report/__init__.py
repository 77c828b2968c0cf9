"""What a recipe's last stage shows: tables, figures and one page that holds them all."""
