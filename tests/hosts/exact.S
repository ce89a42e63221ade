/* Programs of a known number of instructions. Choose one with -DLOOP, -DBOTH, -DREPEATS or -DLACKING. */
	.globl _start
	.type _start, @function
_start:
#if defined(LOOP)
	/* 1 + 3 x 1,000,000 */
	mov $1000000, %ecx
1:	inc %eax
	dec %ecx
	jnz 1b
#elif defined(BOTH)
	/* if (i & 1 && i & 2) sum++: 1 + 1,000,000 x 4 + 500,000 x 2 + 250,000 */
	mov $1000000, %ecx
1:	test $1, %cl
	jz 2f
	test $2, %cl
	jz 2f
	inc %eax
2:	dec %ecx
	jnz 1b
#elif defined(REPEATS)
	/* 1 + 1,000 x 17. The comparisons end by their count, early, and at once. */
	mov $1000, %ebx
1:	lea from(%rip), %rsi
	lea to(%rip), %rdi
	mov $64, %ecx
	rep movsb
	lea from(%rip), %rsi
	lea to(%rip), %rdi
	mov $64, %ecx
	repe cmpsb
	mov $64, %ecx
	repne scasb
	mov $8, %ecx
	rep stosq
	rep stosb
	lock incl to+1024(%rip)
	movaps to(%rip), %xmm0
	dec %ebx
	jnz 1b
#else
	vpxorq %zmm0, %zmm0, %zmm0
#endif
	/* 3 more */
	mov $231, %eax
	xor %edi, %edi
	syscall
	.size _start, . - _start

	.bss
	.balign 64
from:	.skip 4096
to:	.skip 4096
	.section .note.GNU-stack, "", @progbits
