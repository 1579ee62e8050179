# Both check the folders in `args` instead of the staged files, so that a changed header is noticed.
# The cache skips the kernels that have not changed.
- id: racefree
  name: racefree
  description: Proves GPU kernels free of data races. Builds racefree once, which needs Rust.
  language: python
  entry: racefree verify --quiet
  args: [.]
  pass_filenames: false
  files: &files (?i)(\.(cu|cuh|hip|cl|comp|glsl|hlsli?|spv|wgsl|g?bpl|h|hpp|inc|inl)|racefree[^/]*\.(toml|json))$
- id: racefree-system
  name: racefree
  description: Proves GPU kernels free of data races, with the racefree that is on the path.
  language: system
  entry: racefree verify --quiet
  args: [.]
  pass_filenames: false
  files: *files
