version: 1
task: HandCubeTurn
total_steps: 2_000_000
num_envs: 512
rollout_steps: 24
minibatches: 4
discount: 0.98
gae_lambda: 0.92
initial_std: 0.6
actor: [128, 64]
critic: [128, 64]
