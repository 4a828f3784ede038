# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
# shellcheck shell=bash
#
# Bash completion for rvctl.  Commands and options are read from its --help.

# Reads the table of peers, which ends at the empty line before its summary.
_rvctl_addresses()
{
	awk '!NF { exit } NR > 2 { print $3 }'
}

# Prints the candidates for the word at COMP_CWORD, one on each line.
_rvctl_candidates()
{
	local rvctl=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} command='' operands=() i

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		-w | --timeout) ((i++)) ;;
		-*) ;;
		*) [[ $command ]] && operands+=("${COMP_WORDS[i]}") || command=${COMP_WORDS[i]} ;;
		esac
	done

	case $command:${COMP_WORDS[COMP_CWORD - 1]}:$current in
	:*:-*) printf '%s\n' --json --help --version ;;
	:*) "$rvctl" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p' ;;
	*:*:-*) "$rvctl" "$command" --help | sed -n 's/^  .\{4\}\(--[a-z-]\+\).*/\1/p' ;;
	*:--job:*) "$rvctl" show jobs | awk 'NR > 2 { print $1 }' ;;
	*:--global-id:*) "$rvctl" --json show jobs | grep -o '"global_id":"[^"]*' | cut -d'"' -f4 ;;
	*:--peer:*) "$rvctl" show peers | _rvctl_addresses ;;
	*:-u:* | *:--user:*) compgen -A user -- "$current" ;;
	*:--state:*)
		printf '%s\n' idle connecting up repairing failed closed slow running behind closing
		;;
	*:--event:*) printf '%s\n' lost restored failed closed refused unclaimed ended missed ;;
	*:--batch-job:*) ;;
	*:-d:* | *:--device:*) "$rvctl" show devices | awk 'NR > 2 { print $2 }' ;;
	*:-o:* | *:--output:* | *:--libfabric:*) compgen -f -- "$current" ;;
	*:-[cipqstw]:* | *:--count:* | *:--interval:* | *:--port:* | *:--depth:*) ;;
	*:--pid:* | *:--size:* | *:--time:* | *:--timeout:*) ;;
	survey:-f:* | survey:--file:*) compgen -f -- "$current" ;;
	survey:--via:*) compgen -c -- "$current" ;;
	survey:-P:* | survey:--parallel:* | survey:--slow:* | survey:--wait:*) ;;
	*:--max-region:* | *:--reconnects:*) ;;
	*:--checks:*)
		printf '%s\n' data burst huge-pages revoke-{unmap,close} repair largest-{,un}aligned
		;;
	show:*) printf '%s\n' devices jobs ranks peers qps links parameters ;;
	ping:* | bw:* | verify:* | survey:*) compgen -A hostname -- "$current" ;;
	reconnect:*)
		case ${#operands[@]} in
		0) "$rvctl" show jobs | awk 'NR > 2 { print $1 }' ;;
		1) "$rvctl" show peers --job "${operands[0]}" | _rvctl_addresses ;;
		esac
		;;
	esac
}

# "compgen -W" would expand the candidates, and others choose some of them.
_rvctl()
{
	local word

	COMPREPLY=()
	while IFS= read -r word; do
		[[ $word == "${COMP_WORDS[COMP_CWORD]}"* ]] && COMPREPLY+=("$word")
	done < <(_rvctl_candidates 2>/dev/null)
	return 0
}

complete -o filenames -F _rvctl rvctl
