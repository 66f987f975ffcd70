version: 1
task: VisualReach
total_steps: 120_000
num_envs: 256
rollout_steps: 16
epochs: 3
minibatches: 8
discount: 0.9
gae_lambda: 0.8
encoder: [8, 16, 16]
actor: [64]
critic: [64, 64]
