include: template.yml
task: lacuna_control_mp
dataset_kwargs: {lacuna_split: control, lacuna_structure: mp}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: null}]
