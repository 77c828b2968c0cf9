from frontend.recipe.runner import run_stage
from frontend.recipe.score import score, show

if __name__ == "__main__":
    run_stage(9, score, show)
