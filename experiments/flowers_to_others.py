"""A model that has seen only flowers, on other flowers and on other subjects.

python experiments/flowers_to_others.py --effect=defocus --inputs=FLOWERS --samples=FLOWERS_WITH_THE_EFFECT
    --flower_images=TEST_FLOWERS --flower_masks=THEIR_MASKS --images=OTHER_SUBJECTS --masks=THEIR_MASKS --run_dir=RUNS
"""

from experiment import Experiment, Table


def tabulate(experiment: Experiment) -> Table:
    values = experiment.values
    return experiment.across_sets(
        experiment.train("flowers"),
        flowers=(values.flower_images, values.flower_masks),
        others=(values.images, values.masks),
    )


if __name__ == "__main__":
    experiment = Experiment("flowers_to_others")
    experiment.define_test_set("flower_", "Flowers that training never sees.")
    experiment.run(__doc__, tabulate)
