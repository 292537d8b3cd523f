// SPDX-License-Identifier: GPL-2.0
/* An MPI job: messages round a ring, then a sum, with every word checked. */
#include <mpi.h>
#include <stdio.h>

#define MAX_WORDS (1 << 18)

static unsigned int out[MAX_WORDS], in[MAX_WORDS];

static unsigned int pattern(int rank, int words, int i)
{
	return (i + 1) * 2654435761u + rank * 40503u + words;
}

static void verify(int words, int i, unsigned int expected)
{
	if (in[i] == expected)
		return;
	fprintf(stderr, "word %d of %d is %#x, not %#x\n", i, words, in[i], expected);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void exchange(int rank, int ranks, int words)
{
	int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;

	for (int i = 0; i < words; i++)
		out[i] = pattern(rank, words, i);

	MPI_Sendrecv(out, words, MPI_UNSIGNED, right, 0, in, words, MPI_UNSIGNED, left, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < words; i++)
		verify(words, i, pattern(left, words, i));

	MPI_Allreduce(out, in, words, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < words; i++) {
		unsigned int sum = 0;

		for (int other = 0; other < ranks; other++)
			sum += pattern(other, words, i);
		verify(words, i, sum);
	}
}

int main(int argc, char **argv)
{
	int rank, ranks;

	/* MPI's default error handler aborts the job. */
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	/* From inline, through eager, to rendezvous. */
	for (int words = 1; words <= MAX_WORDS; words *= 8)
		exchange(rank, ranks, words);
	printf("rank %d of %d verified\n", rank, ranks);
	MPI_Finalize();
	return 0;
}
