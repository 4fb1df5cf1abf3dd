/* The same in C++, with the stalls in templates, classes and namespaces. */
#include <atomic>
#include <mutex>
#include <string>
#include <thread>

extern "C" {
#include <EGL/egl.h>
#include <GL/gl.h>

struct stage {
	void *display, *context, *surface;
};
stage stage_open(EGLenum api, EGLContext shared_with);
void stage_swap(const stage *stage);
}

using namespace std::chrono_literals;

namespace game {

volatile unsigned int sink;

template <typename T> struct Solver {
	__attribute__((noinline)) void relax(T rounds) const
	{
		for (T i = 0; i < rounds; i++) sink = sink * 3 + 1; /* game::Solver<long>::relax */
	}
};

class World {
public:
	__attribute__((noinline)) void read()
	{
		std::lock_guard<std::mutex> guard(mutex); /* game::World::read */
		sink = 0;
	}

	__attribute__((noinline)) void load()
	{
		std::lock_guard<std::mutex> guard(mutex);
		is_taken = true;
		std::this_thread::sleep_for(150ms); /* game::World::load */
		is_taken = false;
	}

	std::atomic<bool> is_taken{ false };

private:
	std::mutex mutex;
};

} // namespace game

int main(int, char **argv)
{
	const stage window = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	const std::string stall = argv[1];
	game::World world;

	for (int frame = 0; frame < std::stoi(argv[2]); frame++) {
		bool is_due = frame >= 30 && frame % 15 == 0;

		for (clock_t end = clock() + CLOCKS_PER_SEC / 7; is_due && stall == "spin" && clock() < end;)
			game::Solver<long>().relax(500000);
		if (is_due && stall == "lock") {
			std::atomic<bool> has_ended{ false };
			std::thread loader([&] { world.load(), has_ended = true; });

			while (!world.is_taken && !has_ended)
				std::this_thread::yield();
			world.read();
			loader.join();
		}
		glClear(GL_COLOR_BUFFER_BIT);
		glRectf(0, 0, 0.01f, 0.01f);
		std::this_thread::sleep_for(4ms);
		stage_swap(&window);
	}
	std::_Exit(0);
}
