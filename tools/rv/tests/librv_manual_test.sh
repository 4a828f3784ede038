#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# librv's manual has all that its header has.  Each check prints what is missing.
#
# shellcheck disable=SC2317 # the loop at the end calls the checks by name

export LC_ALL=C
lib=@RV_TOOLS_DIR@/lib
number=0
result=0

# C without comments, on one line, and with spaces only between words.
squeeze()
{
	tr '\t\n' '  ' | sed -E 's@/\*([^*]|\*+[^*/])*\*+/@@g; s/ +/ /g; s/ ?([^[:alnum:]_ ]) ?/\1/g'
}

header=$(grep -v '^#' "$lib/librv.h" | squeeze)
functions=$(grep -oE '(const )?\w+[ *]rv_\w+\([^)]*\);' <<<"$header")
structures=$(grep -oE 'struct rv_\w+\{[^}]*\};' <<<"$header")
# The text of the pages, without the requests and quotes that set its fonts.
manual=$(sed -E 's/^\.[A-Z]+ ?//; s/"//g' "$lib"/man/* | squeeze)
# What "man NAME" finds once the pages are installed.
titles=$(sed -sn '/^\.SH NAME/{n;s/ \\-.*//;s/, /\n/g;p}' "$lib"/man/*.3)

names()
{
	grep -oE 'rv_\w+[({]' | tr -d '({'
}

header_and_library_have_the_same_functions()
{
	diff <(names <<<"$functions" | sort) <(grep -oE 'rv_\w+' "$lib/librv.map" | sort)
}

every_function_and_structure_has_a_page()
{
	names <<<"$functions$structures" | grep -vxF "$titles"
}

every_declaration_is_shown_as_in_the_header()
{
	while read -r declaration; do
		[[ $manual == *"$declaration"* ]] || echo "$declaration"
	done <<<"$functions"$'\n'"${structures:-no structure was found}"
}

every_constant_is_named()
{
	grep -oE '\bRV_\w*[A-Z0-9]\b' "$lib/librv.h" | grep -vxFf <(grep -ohE 'RV_\w+' "$lib"/man/*)
}

every_reference_leads_to_a_page()
{
	grep -ohE 'rv_\w+ \(3\)' "$lib"/man/* | cut -d ' ' -f 1 | grep -vxF "$titles"
}

the_introduction_lists_every_page()
{
	local introduction page

	introduction=$(<"$lib/man/librv.7")
	for page in "$lib"/man/*.3; do
		page=${page##*/}
		[[ $introduction == *"${page%.3} (3)"* ]] || echo "$page"
	done
}

# A node is named after the release that brings it.
no_symbol_version_skips_a_release()
{
	local major minor

	IFS=. read -r major minor _ < <(rvctl --version | cut -d ' ' -f 2)
	sed -n 's/^LIBRV_\(.*\) {/\1/p' "$lib/librv.map" |
		awk -F . -v major="$major" -v minor="$minor" '$1 == major && $2 > minor + 1'
}

echo "TAP version 13"
for check in header_and_library_have_the_same_functions every_function_and_structure_has_a_page \
	every_declaration_is_shown_as_in_the_header every_constant_is_named \
	every_reference_leads_to_a_page the_introduction_lists_every_page \
	no_symbol_version_skips_a_release; do
	number=$((number + 1))
	missing=$("$check" 2>&1)
	if [[ $missing ]]; then
		echo "# ${missing//$'\n'/$'\n'# }"
		echo "not ok $number $check"
		result=1
	else
		echo "ok $number $check"
	fi
done
echo "1..$number"
exit $result
