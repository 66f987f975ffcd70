site_name: Lavender Taichi
site_dir: build/manual
strict: true
use_directory_urls: false  # so that the pages also open from a disk, though without the search
hooks: [scripts/manual.py]  # adds the front page, CONTRIBUTING and the reference, and sets equations
watch: [README.md, CONTRIBUTING.md]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: readthedocs
  highlightjs: false  # it would come from another host
  navigation_depth: 3
extra_css: [manual.css]

markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: ["scripts/manual.py:MadeMethods"]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_attribute_values: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false

nav:
  - Overview: index.md
  - tutorial.md
  - examples.md
  - Scenes:
      [api.md, authoring.md, workcells.md, planning.md, actuators.md, materials.md, sensors.md, runtime.md, snapshots.md, porting.md]
  - Model files: [mjcf.md, urdf.md, yaml.md]
  - Seeing: [cameras.md, video.md, viewer.md, browser.md]
  - Learning: [tasks.md, training.md, control.md, locomotion.md, manipulation.md]
  - Optimising: [derivatives.md, fitting.md]
  - Experiments: [experiments.md, runs.md, recording.md, sweeps.md]
  - How it works: [dynamics.md, solver.md, architecture.md, code-map.md, performance.md]
  - contributing.md
  - Reference: [reference.md]  # the hook adds to the last section
