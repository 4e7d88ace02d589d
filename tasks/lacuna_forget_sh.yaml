include: template.yml
task: lacuna_forget_sh
dataset_kwargs: {lacuna_split: forget, lacuna_structure: sh}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: false}]
