from frontend.recipe.prepare import prepare
from frontend.recipe.runner import run_stage

if __name__ == "__main__":
    run_stage(1, prepare)
