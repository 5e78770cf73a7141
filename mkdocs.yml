# The manual as a site. Zensical reads this file.
site_name: fusion_sim
strict: true
use_directory_urls: false # so that site/index.html opens from the disk
exclude_docs: |
  *.py
  __pycache__/
validation:
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Guide:
      - guide/watch.md
      - guide/compare.md
      - guide/papers.md
      - guide/suite.md
      - guide/recordings.md
      - guide/continuous.md
      - guide/tracks.md
  - Reference:
      - studies.md
      - scenario-reference.md
      - input.md
      - world.md
      - method.md
      - strategies.md
      - tracks.md
      - suites.md
      - recordings.md
      - recognisers.md
      - data-sets.md
      - classifiers.md
      - more-classifiers.md
      - belief.md
      - workbench.md
      - results-files.md
      - python.md
      - api.md
      - architecture.md
  - Results:
      - benchmarks.md
      - case-studies.md
      - paper.md
      - validity.md

theme:
  font: false # nothing is fetched from elsewhere
  features: [navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: ["docs/api_style.py:HouseStyle"]
            filters: ["!^_", "!^(written_out|with_origin)$"]
            heading_level: 3
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
