# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for rxe-run and rxe-fault. The words are read from their --help.

# _rxe_offer WORD CHOICE...
_rxe_offer() {
	local choice

	COMPREPLY=()
	for choice in "${@:2}"; do
		[[ $choice != "$1"* ]] || COMPREPLY+=("$choice")
	done
}

_rxe_run_options() {
	"$1" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[[:alnum:]-]+).*/\2/p'
}

_rxe_run() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=()

	if [[ $before == -- ]]; then
		mapfile -t choices < <(compgen -c -- "$word")
	elif [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " != *" -- "* ]]; then
		case $before in
		--kernel) choices=(native uml 6.1 6.12 rt) ;;
		--driver) choices=(ours distro) ;;
		--mtu) choices=(256 512 1024 2048 4096 1500 9000) ;;
		--memlock) choices=(unlimited) ;;
		*) [[ $word != -* ]] || mapfile -t choices < <(_rxe_run_options "${COMP_WORDS[0]}") ;;
		esac
	fi
	_rxe_offer "$word" "${choices[@]}"
}

# _rxe_fault_values PROGRAM HEADING
_rxe_fault_values() {
	"$1" --help 2>/dev/null |
		awk -v heading="$2" '/^  [^ ]/ || !NF { on = $1 == heading; $1 = "" } on' |
		tr -s ', ' '\n' | grep .
}

# Readline makes three words of KEY=VALUE.
_rxe_fault() {
	local word=${COMP_WORDS[COMP_CWORD]} key='' choices=()

	if [[ $word == = ]]; then
		key=${COMP_WORDS[COMP_CWORD - 1]} word=
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == = ]]; then
		key=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	case $COMP_CWORD:${COMP_WORDS[1]}:$key in
	1:*) choices=(add check list delete clear --help) ;;
	*:list:) choices=(--json) ;;
	2:add: | 2:check:) choices=(complete event fail drop delay duplicate corrupt rnr cut) ;;
	*:add: | *:check:)
		choices=({status,type,verb,errno,for,device,qp,process,opcode}"=")
		choices+=({nth,every,bytes,probability,seed,times}"=")
		compopt -o nospace 2>/dev/null
		;;
	*:status | *:verb | *:opcode)
		mapfile -t choices < <(_rxe_fault_values "${COMP_WORDS[0]}" "${key^^}")
		;;
	*:type) mapfile -t choices < <(_rxe_fault_values "${COMP_WORDS[0]}" EVENT) ;;
	*:errno) choices=(ENOMEM EINVAL EIO EPERM EFAULT EAGAIN EOPNOTSUPP ETIMEDOUT) ;;
	esac
	_rxe_offer "$word" "${choices[@]}"
}

complete -o default -F _rxe_run rxe-run
complete -F _rxe_fault rxe-fault
