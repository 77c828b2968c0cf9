from frontend.recipe.runner import run_stage
from frontend.recipe.simulate import simulate

if __name__ == "__main__":
    run_stage(2, simulate)
