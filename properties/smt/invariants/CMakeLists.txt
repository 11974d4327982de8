ringcheck_layer(LIBRARY properties USES properties/runs properties/smt/z3
                SOURCES certificate.cpp lockstep.cpp orderings.cpp petri_net.cpp proofs.cpp)
