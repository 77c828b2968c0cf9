from frontend.recipe.enhance import enhance
from frontend.recipe.runner import run_stage

if __name__ == "__main__":
    run_stage(6, enhance)
