from frontend.recipe.recognizers import train_recognizers
from frontend.recipe.runner import run_stage

if __name__ == "__main__":
    run_stage(7, train_recognizers)
