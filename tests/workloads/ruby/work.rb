# Usage: work.rb CASE [SECONDS]. Runs the case for that much CPU time.

def spin(rounds)
  total = round = 0
  total = (total * 31 + (round += 1)) % 1_000_003 while round < rounds # The hot line
  total
end

def repeat(seconds = 0.02)
  stop = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  yield while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < stop
end

module Shop
  class Handler
    def self.build = spin(2000)

    def größe = spin(2000)

    def power = 7.pow(3**300, 11**300)

    def rank = [3, 1, 2].sort_by { |item| spin(1000 + item) }

    # Its instructions are past the part of the index of lines that is simply counted.
    class_eval <<~RUBY, "long.rb", 1
      def long(total = 0)
        #{"total += 1\n" * 300}
        spin(2000) + total
      end
    RUBY
  end
end

def on_thread = repeat { spin(2000) }

def on_fiber = repeat { spin(2000) }

def in_child = repeat { spin(2000) }

def mixed
  handler = Shop::Handler.new
  repeat { Shop::Handler.build }
  repeat { handler.größe }
  repeat { handler.power }
  repeat { handler.rank }
  repeat { handler.long }
end

def family
  Thread.new { on_thread }.join
  Fiber.new { on_fiber }.resume
  Process.wait(fork { in_child })
end

def descend(depth) = depth.zero? ? repeat { spin(2000) } : descend(depth - 1)

def too_deep = descend(5000)

def waits
  File.write("ready", "")
  sleep(600) # The line that waits
end

def cpu_time = Process.times.to_a.sum

send(ARGV[0]) while cpu_time < Float(ARGV.fetch(1, 0.6))
