#pragma once

struct oa_set;

/*
 * Fills set->uuid from the set's registers. The kernel keeps a configuration under its uuid until
 * reboot, so an edited set must never reuse the old one.
 */
void
oa_set_derive_uuid(struct oa_set *set);
