// Overloads, and inlined calls with and without a symbol. All the time goes to turn().
#define INLINE inline __attribute__((always_inline))

namespace shapes
{
static INLINE void turn(const long *times)
{
	for (long i = 0; i < *times; i++)
		__asm__ volatile("");
}

template <typename T> struct Wheel {
	INLINE void roll(long times) const
	{
		turn(&times);
	}
};

__attribute__((noinline)) void draw(long times)
{
	Wheel<int>().roll(times);
}

__attribute__((noinline)) void draw(double times)
{
	Wheel<char>().roll((long)times);
}
} // namespace shapes

int main(int argc, char **)
{
	shapes::draw(argc * 100000000L);
	shapes::draw(argc * 1e8);
	return 0;
}
