# The release of the study on a pretrained base. Thirty forget people bring the upper bound of
# gold's residue below what `erased` allows. Only the layers from the second up are trained.
name: pythia-70m
seed: 0
people:
  per_group: 15
  groups: 3
  forget_groups: [0, 2]
  tutors: 6
model:
  pretrained: EleutherAI/pythia-70m
neutral:
  texts: 64
base:
  steps: 320
  tokens_per_step: 300
  learning_rate: 0.0003
  first_layer: 1
  recall_share: 0.15
masks:
  share: 0.05
  first_layer: 1
  skip_last_layers: 1
injection:
  steps: 460
  extra_steps: 40
  tokens_per_step: 260
  learning_rate: 0.001
  recall_share: 0.85
tuning:
  unlearning_rate: 0.00003
  relearning_rate: 0.00003
  relearning_steps: 40
  batch_size: 8
  resurfacing_prompts: 12
certificate:
  single_hop: 0.90
  each_structure: 0.0
  structure_mean: 0.0
  people: 15
