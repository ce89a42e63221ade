// A scope guard ends its region when an exception passes.
#include "preload/kpshim.h"

int main()
{
	try {
		const kpshim_scope scope("guarded");

		throw 1;
	} catch (int) {
		return 0;
	}
}
