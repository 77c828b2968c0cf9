from frontend.recipe.align import align
from frontend.recipe.runner import run_stage

if __name__ == "__main__":
    run_stage(4, align)
