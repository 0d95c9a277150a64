# The site. nbs/_quarto.yml links here, and paths are relative to nbs.
project:
  type: website
  output-dir: _docs

format:
  html:
    toc: true
    html-math-method: mathml
    css: styles.css
    code-overflow: wrap
    grid:
      body-width: 950px

website:
  title: invfeat
  page-navigation: true
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Start here
        href: index.ipynb
      - section: Tutorials
        contents: [01_your_photos.ipynb, 02_your_network.ipynb, 03_your_capsules.ipynb, 04_widgets.ipynb]
      - section: RBMs with Gaussian filters
        contents: [10_filters.ipynb, 11_patches.ipynb, 12_boltzmann.ipynb, 13_rbm.ipynb, 14_encoders.ipynb,
                   15_features.ipynb, 16_svm.ipynb, 17_classifier.ipynb]
      - section: Capsules
        contents: [20_transforms.ipynb, 21_capsule_network.ipynb, 22_capsules.ipynb, 23_capsule_checks.ipynb]
      - section: Beyond capsules
        contents: [84_scenes.ipynb, 85_gated.ipynb, 86_tracking.ipynb, 87_compression.ipynb, 88_hashing.ipynb,
                   89_wholes.ipynb]
      - section: Invariance
        contents: [30_stimuli.ipynb, 31_probes.ipynb, 32_scores.ipynb, 33_measure.ipynb, 34_equivariant.ipynb]
      - section: Results
        contents: [81_rbm_results.ipynb, 82_capsule_results.ipynb, 83_proposal_results.ipynb, 92_speed.ipynb]
      - section: Reference
        contents: [90_reference.ipynb, 78_cli.ipynb, 40_image_files.ipynb, 41_images.ipynb, 42_video.ipynb,
                   43_datasets.ipynb, 44_store.ipynb, 45_tables.ipynb, 91_promises.ipynb]
      - section: Experiments
        contents: [76_experiments.ipynb, 70_runner.ipynb, 71_rbm_study.ipynb, 72_invariance_study.ipynb,
                   73_capsule_study.ipynb, 74_proposal_study.ipynb, 75_clip_study.ipynb]
      - section: Machinery
        contents: [50_inputs.ipynb, 51_training.ipynb, 52_kernels.ipynb, 56_waves.ipynb, 53_fused.ipynb,
                   54_workers.ipynb, 55_pairs.ipynb, 60_plots.ipynb, 61_report.ipynb, 62_capsule_plots.ipynb,
                   63_sketches.ipynb, 69_extraction.ipynb, 77_demo.ipynb, 79_package.ipynb]
