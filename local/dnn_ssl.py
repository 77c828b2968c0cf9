from frontend.recipe.dnn_ssl import main

if __name__ == "__main__":
    main()
