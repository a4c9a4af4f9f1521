# A tour on the default model, in a home that is thrown away. `make demo` runs it.
set -eu
scratch=$(mktemp -d)
export SAGEKIN_HOME="$scratch/home"
trap 'rm -rf "$scratch"' EXIT

step() {
    printf '\n$ sagekin %s\n' "$*"
    sagekin "$@" || [ $? = 4 ]  # 4: it waits for the owner.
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
step ask "Write a shopping list with tea and rice to list.txt."
step ask "Delete list.txt."
step pending
step skill add "$(dirname "$0")/skills/ticket-triage"
step ask "Triage this ticket: my parcel never came."
step verify
