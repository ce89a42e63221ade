import java.util.stream.LongStream;

public class Threads
{
	public static void main(String[] args) throws Exception
	{
		System.out.println(LongStream.range(0, 50000000).parallel().map(n -> n * n % 7).sum());
		if (args.length > 0)
			System.in.read();
	}
}
