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
        contents: [tutorials/10_your_photos.ipynb, tutorials/20_your_network.ipynb, tutorials/30_your_capsules.ipynb, widgets/00_widgets.ipynb]
      - section: RBMs with Gaussian filters
        contents: [ops/10_filters.ipynb, ops/20_patches.ipynb, rbm/10_boltzmann.ipynb, rbm/40_estimator.ipynb, features/10_encoders.ipynb,
                   features/50_estimator.ipynb, classifier/10_svm.ipynb, classifier/20_estimator.ipynb]
      - section: Capsules
        contents: [ops/40_transforms.ipynb, capsules/10_network.ipynb, capsules/50_estimator.ipynb, capsule_checks.ipynb]
      - section: Beyond capsules
        contents: [experiments/25_scenes.ipynb, proposals/10_gated.ipynb, proposals/20_tracking.ipynb, proposals/30_compression.ipynb, proposals/40_hashing.ipynb,
                   proposals/50_wholes.ipynb]
      - section: Invariance
        contents: [metrics/10_stimuli.ipynb, metrics/20_probes.ipynb, metrics/30_scores.ipynb, metrics/40_measure.ipynb, metrics/50_equivariant.ipynb]
      - section: Results
        contents: [results/10_rbms.ipynb, results/20_capsules.ipynb, results/30_proposals.ipynb, results/40_speed.ipynb]
      - section: Reference
        contents: [reference/10_python.ipynb, cli/00_cli.ipynb, data/10_image_files.ipynb, data/50_images.ipynb, data/20_video.ipynb,
                   data/30_datasets.ipynb, core/60_model_files.ipynb, data/70_tables.ipynb, reference/20_promises.ipynb]
      - section: Experiments
        contents: [experiments/00_catalogue.ipynb, experiments/10_runner.ipynb, experiments/30_rbm_study.ipynb, experiments/40_invariance_study.ipynb,
                   experiments/50_capsule_study.ipynb, experiments/60_proposal_study.ipynb, experiments/70_clip_study.ipynb]
      - section: Machinery
        contents: [core/20_validation.ipynb, core/80_training.ipynb, ops/50_products.ipynb, ops/60_waves.ipynb, ops/70_fused.ipynb,
                   core/90_workers.ipynb, capsules/20_pairs.ipynb, plots/10_figures.ipynb, plots/30_report.ipynb, plots/20_capsules.ipynb,
                   widgets/90_sketches.ipynb, features/60_extraction.ipynb, cli/70_demo_page.ipynb, package.ipynb]
