# shellcheck shell=bash
# Sourced by the other scripts. Moves to the repository's root, installs from Debian a C linker
# and a JDK if they are missing, and exports JAVA_HOME.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Installs those of the named Debian packages that are missing.
install_packages() {
  local missing=() package sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "Install your system's equivalent of these Debian packages, then try again: ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Prints the first JDK of a supported version. The examples and tests need its javac.
find_jdk() {
  local home javac
  javac=$(readlink -f "$(command -v javac)") || true
  for home in "${JAVA_HOME:-}" "${javac%/bin/javac}" /usr/lib/jvm/*; do
    if [[ -x $home/bin/javac ]] && grep -qsE '^JAVA_VERSION="(17|21|25)[."]' "$home/release"; then
      echo "$home"
      return
    fi
  done
  return 1
}

command -v cc >/dev/null || install_packages gcc libc6-dev
find_jdk >/dev/null || install_packages default-jdk-headless
if ! JAVA_HOME=$(find_jdk); then
  echo "Found no JDK 17, 21 or 25. Install one and set JAVA_HOME." >&2
  exit 1
fi
export JAVA_HOME
