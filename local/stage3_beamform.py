from frontend.recipe.beamform import beamform
from frontend.recipe.runner import run_stage

if __name__ == "__main__":
    run_stage(3, beamform)
