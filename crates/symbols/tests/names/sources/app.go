package main

import "os"

type Server struct{ hits int }

func count(s *Server, n int) { s.hits += n * 3 }

//go:noinline
func (s *Server) Serve(n int) {
	count(s, n)
}

//go:noinline
func part() int { return len(os.Args) }

func main() { new(Server).Serve(part()) }
