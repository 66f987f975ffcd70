"""The bundled tasks."""

# Each class, and its module in `env/tasks`.
BUNDLED_TASKS = {
    "CartPoleBalance": "cart_pole",
    "AcrobotSwingup": "acrobot",
    "ReactionWheelCube": "reaction_wheel_cube",
    "TiltMaze": "tilt_maze",
    "RoverWaypoint": "rover",
    "HopperCommand": "hopper",
    "WalkerCommand": "walker",
    "QuadrupedCommand": "quadruped",
    "QuadrupedTerrain": "quadruped_terrain",
    "ArmReach": "arm_reach",
    "ManipulatorPush": "manipulator_push",
    "TactileGripperLift": "gripper_lift",
    "PegInsertion": "peg_insertion",
    "HumanoidCommand": "humanoid",
    "HandCubeTurn": "cube_turn",
    "VisualReach": "visual_reach",
}
