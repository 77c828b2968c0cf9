from frontend.recipe.fit import fit
from frontend.recipe.runner import run_stage

if __name__ == "__main__":
    run_stage(5, fit)
