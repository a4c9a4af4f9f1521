# A tour on the default model, in a home that is thrown away. `make demo` runs it.
set -eu
SAGEKIN_HOME=$(mktemp -d)
export SAGEKIN_HOME
trap 'rm -rf "$SAGEKIN_HOME"' EXIT

step() {
    printf '\n$ sagekin %s\n' "$*"
    sagekin "$@"
}

step import "$(dirname "$0")/notes" --wait
step remember "My dentist is Dr Ito."
step ask "Why did we choose Postgres?"
step model stop
step ask "What is the wifi password?"
step why
step ask "Who is my accountant?"
step dream
step facts --history
step forget --match "Dr Ito" --yes
step ask "Who is my dentist?"
step verify
