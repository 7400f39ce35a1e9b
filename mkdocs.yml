site_name: skillkit
theme: readthedocs
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Quick start: index.md
  - Tutorial: tutorial.md
  - Hooks: hooks.md
  - Building blocks: building-blocks.md
  - When a skill does not learn: troubleshooting.md
  - The skills: skills.md
  - Tracking a motion: tracking.md
  - Motion files: motion-files.md
  - Diagnostics and repair: diagnostics.md
  - Your own ideas: research.md
  - Comparing runs: comparing.md
  - More machines: scaling.md
  - Deploying: deploy.md
  - Success and results: results.md
  - The prior and the tracker: foundations.md
  - Architecture: architecture.md
  - Limitations: limitations.md
  - Commands: commands.md
  - Settings: settings.md
  - Python API: api.md
