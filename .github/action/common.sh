# shellcheck shell=bash
# What the Action's scripts share. They keep to Bash 3.2, which is the one that macOS has.

# Shows a message on the job's page. A line break in it could begin another command to the runner, so it is escaped.
annotate() {
  local text=${2//%/%25}
  text=${text//$'\r'/%0D}
  echo "::$1 title=Seamline::${text//$'\n'/%0A}"
}

fail() {
  annotate error "$1"
  exit 1
}

# Prints the summary, or only its verdict if it has more bytes than are given. A cut could fall inside a block of
# code, and let what an agent wrote be read as Markdown.
summary_within() {
  if [ "$(wc -c < "$ACTION_FOLDER/results/summary.md")" -le "$1" ]; then
    cat "$ACTION_FOLDER/results/summary.md"
  else
    cat "$ACTION_FOLDER/verdict.md"
    printf '\nThe summary is too long to show here. It is summary.md in the results of the job.\n'
  fi
}
