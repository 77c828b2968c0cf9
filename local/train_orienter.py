from frontend.recipe.orienter import main

if __name__ == "__main__":
    main()
