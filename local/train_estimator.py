from frontend.recipe.estimator import main

if __name__ == "__main__":
    main()
