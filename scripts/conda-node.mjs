/** The arguments with which micromamba installs a release of Node from conda-forge. */
export function condaNodeArguments(version, prefix) {
  return ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', `nodejs=${version}`];
}
