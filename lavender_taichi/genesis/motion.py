"""An entity's Jacobians, inverse kinematics and paths."""

from collections.abc import Sequence
from typing import Any

from lavender_taichi.genesis.arguments import Partial, logger, note
from lavender_taichi.genesis.parts import RigidLink
from lavender_taichi.scene import Entity
from lavender_taichi.scene.built.world import World


class Motion(Partial):
    native: Entity
    world: World

    def get_jacobian(self, link: RigidLink, local_point: Any = None) -> Any:
        return self.native.get_jacobian(link.native, local_point=local_point)

    def inverse_kinematics(
        self,
        link: RigidLink,
        pos: Any = None,
        quat: Any = None,
        local_point: Any = None,
        **named: Any,
    ) -> Any:
        named = _for_solver(named)
        return self.native.inverse_kinematics(
            link.native, pos, quat, local_point=local_point, **named
        )

    def inverse_kinematics_multilink(
        self, links: Sequence[RigidLink], poss: Any = None, quats: Any = None, **named: Any
    ) -> Any:
        natives = [link.native for link in links]
        return self.native.inverse_kinematics_multilink(natives, poss, quats, **_for_solver(named))

    def plan_path(
        self,
        qpos_goal: Any,
        qpos_start: Any = None,
        *,
        num_waypoints: int = 300,
        return_valid_mask: bool = False,
        with_entity: "Motion | None" = None,
        **named: Any,
    ) -> Any:
        """The waypoints come first, and then the environments."""
        named |= {"num_waypoints": num_waypoints, "with_entity": with_entity and with_entity.native}
        named["start_may_overlap"] = True
        path, found = self.native.plan_path(qpos_goal, qpos_start, return_valid_mask=True, **named)
        if not (return_valid_mask or found.all()):
            logger.warning(
                "plan_path found no path for %d, which stay at the start", (~found).sum()
            )
        path = path.transpose(0, 1) if self.world.n_envs else path
        return (path, found) if return_valid_mask else path


def _for_solver(named: dict[str, Any]) -> dict[str, Any]:
    """It chooses its own damping and steps."""
    for key in named.keys() & {"damping", "max_step_size"}:
        note(f"inverse_kinematics: {key}")
        del named[key]
    return named
