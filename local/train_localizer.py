from frontend.recipe.localizer import main

if __name__ == "__main__":
    main()
