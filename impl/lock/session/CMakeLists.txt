ringcheck_layer(LIBRARY lock USES impl/lock/membership model/semantics
                SOURCES driver.cpp identity_checks.cpp links.cpp member.cpp
                        output.cpp session.cpp withholding.cpp)
