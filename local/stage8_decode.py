from frontend.recipe.decode import decode
from frontend.recipe.runner import run_stage

if __name__ == "__main__":
    run_stage(8, decode)
