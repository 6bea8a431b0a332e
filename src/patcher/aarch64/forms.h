/* forms.h: where a trampoline finds its data in the sled that called it. sled.c has the forms. The
 * assembly trampolines include this header too. */
#ifndef XR_PATCHER_AARCH64_FORMS_H
#define XR_PATCHER_AARCH64_FORMS_H

/* The record's word, in bytes from the return address. */
#define XR_PLAIN_WORD_AT (-28)
#define XR_PUSHING_WORD_AT (-24)

/* The bit of that word that is set while the function's values are captured. It is free, because
 * no sled makes a long record. */
#define XR_CAPTURE_BIT 0

/* The number of the register with an event's type, in 32-bit words from the return address. */
#define XR_TYPE_REGISTER_WORD (-7)

/* The second register of an ldp or stp instruction. */
#define XR_SECOND_OF_PAIR_SHIFT 10
#define XR_REGISTER_MASK 31

#endif
