/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Settings that are no whole number or word. Each function puts the one spelling
 * of @text's value into @result, which has SETTING_TEXT bytes, or dies.
 */
#ifndef SPELLING_H
#define SPELLING_H

#define MAX_FLOW_LABELS	64

void spell_group(const char *flag, const char *text, char *result);
void spell_flow_labels(const char *flag, const char *text, char *result);
void spell_rate(const char *flag, const char *text, char *result);

#endif
