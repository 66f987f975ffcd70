"""A model with a little of everything, and running an exported module in Node."""

import json
import shutil
import subprocess
from html import escape

from browser_tools import lacking
from viewer_tools import ODD_NAME, PATIENCE

ODD = f"</script>{ODD_NAME}$title"
# Its kernels are for the most part those of the bundled tasks.
YARD = f"""<option timestep="0.004" cone="elliptic"/>
<asset>
  <texture name="green" type="2d" builtin="flat" rgb1="0 0.8 0" width="8" height="8"/>
  <material name="lawn" texture="green"/>
  <mesh name="sign" vertex="0 0 0  0.4 0 0  0 0.4 0  0 0 0.4"/>
</asset>
<worldbody>
  <geom type="plane" size="0 0 1" material="lawn" contype="0"/>
  <geom type="mesh" mesh="sign" pos="-0.6 0.3 0" rgba="0 0 1 1" contype="0" conaffinity="0"/>
  <body name="ball" pos="0 0 0.3">
    <freejoint/><geom size="0.15" mass="2" rgba="1 0 0 1" conaffinity="0"/>
  </body>
  <body name="arm" pos="-0.6 0 0.5">
    <joint name="{escape(ODD)}" axis="0 0 1" range="-30 30" damping="0.2"/>
    <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.03" rgba="1 1 0 1" conaffinity="0"/>
    <site name="tip" pos="0.3 0 0"/>
  </body>
</worldbody>
<actuator><position name="turn" joint="{escape(ODD)}" kp="5" ctrlrange="-2 2"/></actuator>
<sensor>
  <framepos name="tip" objtype="site" objname="tip"/><jointvel joint="{escape(ODD)}"/>
</sensor>
"""


def in_node(module, body, **given):
    """What a function returns that has `lavender` and the given values."""
    if not shutil.which("node"):
        lacking("needs Node on PATH")
    program = f"""import lavender from {json.dumps(module.as_uri())};
    const {{{", ".join(given)}}} = {json.dumps(given, default=lambda array: array.tolist())};
    console.log(JSON.stringify((() => {{ {body} }})()));"""
    done = subprocess.run(
        ["node", "--input-type=module"],
        input=program, capture_output=True, text=True, timeout=PATIENCE, check=False,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)
