version: 1
task: HumanoidCommand
total_steps: 12_000_000
num_envs: 384
rollout_steps: 16
minibatches: 4
discount: 0.97
gae_lambda: 0.9
initial_std: 0.18
entropy_weight: 0.003
learning_rate: 5.0e-4
schedule: linear
mirror_weight: 4
actor: [128, 64]
critic: [128, 64]
