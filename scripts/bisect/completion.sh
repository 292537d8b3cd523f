# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for rxe-bisect. The options are read from its --help.

_rxe_bisect_options() {
	"$@" --help 2>/dev/null | sed -nE 's/^  (-.( [A-Z]+)?, )?(--[[:alnum:]-]+).*/\3/p'
}

# A name may hold shell characters, and readline would insert them as they are.
_rxe_bisect_revisions() {
	git for-each-ref --format='%(refname:short)' 2>/dev/null | grep -x '[[:alnum:]_./+@-]*'
}

_rxe_bisect() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
	local command=${COMP_WORDS[1]} choices=() choice

	case $before in
	--test) choices=(send write read atomic) ;;
	--metric) choices=(time instructions) ;;
	--driver) mapfile -t choices < <(echo ours; _rxe_bisect_revisions) ;;
	--lower-is-better | --rebuild | --force | --fresh | --keep | --oneline | [!-]*)
		if ((COMP_CWORD == 1)); then
			choices=(patches run step sweep ab --help)
		elif [[ $word == -* ]]; then
			mapfile -t choices < <(_rxe_bisect_options "${COMP_WORDS[0]}" "$command")
		elif [[ $command != step ]]; then
			mapfile -t choices < <(_rxe_bisect_revisions)
			[[ $command != @(sweep|ab) ]] || choices+=(6.1 6.12)
		fi
		;;
	esac

	COMPREPLY=()
	for choice in "${choices[@]}"; do
		[[ $choice != "$word"* ]] || COMPREPLY+=("$choice")
	done
}

complete -o default -F _rxe_bisect rxe-bisect
