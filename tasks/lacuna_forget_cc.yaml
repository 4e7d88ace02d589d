include: template.yml
task: lacuna_forget_cc
dataset_kwargs: {lacuna_split: forget, lacuna_structure: cc}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: false}]
