#!/bin/sh
# Fails when retention has work to do or has found damage, and prints what. It changes nothing.
set -eu

terraform init -input=false >/dev/null
status=0
terraform plan -input=false -lock=false -no-color -detailed-exitcode || status=$?

case $status in
0) echo "Retention is up to date." ;;
2) echo "Retention has drifted: see pending and problems above." >&2 ;;
*) echo "The plan failed, so nothing is known." >&2 ;;
esac
exit $status
