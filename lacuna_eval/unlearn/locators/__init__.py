"""The registry of locators. Each gives every weight a score, and higher means more suspect.

Scores are as large as the model, so they are kept in the host's memory.
"""

from lacuna_eval.unlearn.locators import activation, chance, gradient, task_vector

LOCATORS = {
    "gradient": gradient.locate,
    "activation": activation.locate,
    "task_vector": task_vector.locate,
    "random": chance.locate,
}
